"""The candidates of Plank, Auger-Méthé and Codling (2013), for lengths alone.

bayesmove compare tracks.csv --angles none --models models/plank_2013.py
"""

MODELS = ["power_law", "exponential", "mixture"]
