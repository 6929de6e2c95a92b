"""Learning methods, and the errors that random matrix theory predicts for them."""
