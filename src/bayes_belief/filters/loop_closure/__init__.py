"""The `loop_closure` kind: is this pair of keyframes a true loop?"""
