"""Tables from any format: finding the header, giving each column one role, and converting to series."""
