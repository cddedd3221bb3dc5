"""How good the library is: evaluation, the regression gate, health and impact."""
