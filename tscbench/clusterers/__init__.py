"""A subpackage for each family, with its estimators, aeon references and `Method` records."""
