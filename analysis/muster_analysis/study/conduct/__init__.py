"""How the test itself went: attendance, balance, the room, and signs of trouble."""
