"""Figure style, time axes and HTML pages, shared by all commands that write a page."""
