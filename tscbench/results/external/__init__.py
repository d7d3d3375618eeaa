"""Results that were measured elsewhere: tables of published scores, and tsml-eval files."""
