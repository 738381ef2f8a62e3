class Annotator:
    pass
