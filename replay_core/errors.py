"""The one error that users are meant to see."""


class InputError(ValueError):
    """Something a user can put right. The message names the file, row or setting, and what to do."""


class QuestionError(InputError):
    """The input leaves something open that only the user can settle, by setting `option` to one of `choices`."""

    def __init__(self, message: str, option: str = "", choices: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.option = option
        self.choices = choices
