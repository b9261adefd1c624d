from odsbuild.api import emitter


def line(note):
    return note.string("text") + "\n"


@emitter("gen-notes", reads=["Note"])
def notes(context):
    return "".join(context.each(context.records("Note"), line))
