class Inspector:
    pass
