import json

from marshmallow import Schema, ValidationError, fields, validates_schema


def make_schema(index_errors, complaint):
    """The value "no" is rejected with `complaint`: a name or a code by its field, and a note by the schema."""

    def check_name(name):
        if name == "no":
            raise ValidationError(complaint)

    class Part(Schema):
        name = fields.Raw(validate=check_name)

    class Item(Schema):
        name = fields.Raw(validate=check_name)
        code = fields.Function(deserialize=check_name)
        part = fields.Nested(Part)
        note = fields.Raw()

        Meta = type("Meta", (), {"index_errors": index_errors})

        @validates_schema(skip_on_field_errors=False)
        def check_note(self, data, **_):
            if data.get("note") == "no":
                raise ValidationError(complaint)

    return Item()


def load(text, many, index_errors, complaint, wants_errors):
    """Returns the errors, and the complaint as it is afterwards."""
    try:
        make_schema(index_errors, complaint).loads(text, many=many)
    except ValidationError as error:
        return [json.dumps(error.messages) if wants_errors else None, complaint]
    return ["{}", complaint]
