"""Quick passes that spare the classifier. They clear results or group them, and define no fault.

Whatever a shortcut is not sure of goes on to `rules.classify`.
"""
