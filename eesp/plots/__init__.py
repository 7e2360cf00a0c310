"""Pictures of fits, in the one style that the book and the estimators share."""
