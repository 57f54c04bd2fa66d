"""What the commands and the windows both do, each written once."""
