"""The report's figures: kinds of chart, and one module for each section of the page."""
