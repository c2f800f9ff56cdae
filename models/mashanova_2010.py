"""The candidates of Mashanova, Oliver and Jansen (2010), for the durations of bouts.

bayesmove compare tracks.csv --speed 0.3 --xmin 2 --models models/mashanova_2010.py
"""

MODELS = ["power_law", "exponential", "truncated_power_law"]
