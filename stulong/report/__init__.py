"""Tables, figures and pages. They show what they are given."""
