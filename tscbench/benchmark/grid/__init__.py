"""Reading a grid file, and expanding it into method configurations."""
