"""The `townhall` command. Modules here import the library inside their functions, to keep `--help` quick."""
