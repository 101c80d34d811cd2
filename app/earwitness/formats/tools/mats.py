"""The YAML of the MATS and MACS data sets: files, each with its annotators' tags."""

from typing import Any

import numpy as np

from earwitness.formats.cells.table import at_row, table_of
from earwitness.formats.context import Context, Draft
from earwitness.formats.tools.questions import Form, Forms, choose_questions, tally
from earwitness.formats.tools.records import objects, text_of, ticked_boxes


def read_mats(files: list[Any], context: Context) -> Draft:
    records, unanswered = [], []
    others: set[str] = set()
    forms: list[Form] = []
    for row, file in enumerate(objects(files, "`files`"), 1):
        with at_row(row):
            annotations = objects(file.get("annotations"), "`annotations`")
            if not annotations:
                unanswered.append(row)
            for annotation in annotations:
                records.append((row, text_of(file.get("filename")), text_of(annotation.get("annotator_id"))))
                forms.append({"tags": ticked_boxes(annotation["tags"])} if "tags" in annotation else {})
                others.update(annotation)
    context.skip(unanswered, "nobody answered the clip")
    context.ignored += sorted(others - {"annotator_id", "tags"})
    who = context.who(table_of(records, ["filename", "annotator_id"]), "filename", "annotator_id")
    questions = choose_questions(Forms(forms, np.arange(len(forms))), context.options.questions, context)
    return tally("mats", who, questions, context)
