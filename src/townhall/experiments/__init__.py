"""Training, scoring, comparing and tuning: many independent runs, wherever there is room for them."""
