"""The preset methods, and the estimators that they are composed from."""
