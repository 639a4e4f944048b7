"""Running tasks on threads, on processes or on a cluster. Each way gives `function(task, watch)` for each, in order."""
