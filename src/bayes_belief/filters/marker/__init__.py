"""The `marker` kind: is id N in view now?"""
