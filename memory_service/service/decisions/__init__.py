"""Should I act on this yet?"""
