"""Terms: the named blocks of coefficients of which every model is made."""
