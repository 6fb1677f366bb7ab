"""The plain-data boundary between baldtr and R, through reticulate or rpy2."""
