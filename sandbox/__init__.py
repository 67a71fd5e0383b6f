"""moto, served safely and with its worst misreports corrected. muster carries these files inside it."""
