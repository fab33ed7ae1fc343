"""Takes out of a SentencePiece model what it keeps of its training: paths and sample sentences."""

from prep.formats.protobuf_messages import message_class

# Only what is to be removed, or leads to that. Protobuf keeps all other fields as they are.
_SCHEMA = """
name: "prep_model_paths.proto"
message_type {
  name: "Trainer"
  field { name: "input" number: 1 label: LABEL_REPEATED type: TYPE_BYTES }
  field { name: "model_prefix" number: 2 label: LABEL_OPTIONAL type: TYPE_BYTES }
  field { name: "seed_pieces_file" number: 54 label: LABEL_OPTIONAL type: TYPE_BYTES }
}
message_type {
  name: "Normaliser"
  field { name: "rule_file" number: 6 label: LABEL_OPTIONAL type: TYPE_BYTES }
}
message_type {
  name: "Model"
  field { name: "pieces" number: 1 label: LABEL_REPEATED type: TYPE_BYTES }
  field { name: "trainer" number: 2 label: LABEL_OPTIONAL type_name: "Trainer" }
  field { name: "normaliser" number: 3 label: LABEL_OPTIONAL type_name: "Normaliser" }
  field { name: "denormaliser" number: 5 label: LABEL_OPTIONAL type_name: "Normaliser" }
}
"""


def without_paths(data: bytes) -> bytes:
    """Returns the model without paths and samples, or the same bytes if it has none."""
    saved = message_class(_SCHEMA, "Model").FromString(data)
    # The samples are a field that the schema lacks, so they are not copied.
    model = type(saved)(**{field.name: part for field, part in saved.ListFields()})
    for name in filter(model.HasField, ("trainer", "normaliser", "denormaliser")):
        part = getattr(model, name)
        for field, _ in part.ListFields():
            part.ClearField(field.name)
    return data if model.ByteSize() == saved.ByteSize() else model.SerializeToString()
