"""One regression model, which estimates what the counts have screened."""
