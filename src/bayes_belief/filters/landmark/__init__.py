"""The `landmark` kind: is id N still where the map has it?"""
