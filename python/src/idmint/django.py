"""Keys for Django. The setting ``IDMINT`` holds the arguments of ``idmint.Client``."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import models

from ._client import Client

__all__ = ["IdmintField", "get_client"]

if TYPE_CHECKING:
    _BigIntegerField = models.BigIntegerField[int | None, int]
else:
    _BigIntegerField = models.BigIntegerField


@cache
def get_client() -> Client:
    """The client that the fields use, for drawing other IDs too."""
    arguments = getattr(settings, "IDMINT", None)
    if not arguments:
        raise ImproperlyConfigured('add a setting such as IDMINT = {"servers": ["http://127.0.0.1:8080"]}')
    return Client(**arguments)


class IdmintField(_BigIntegerField):
    """A ``BIGINT`` that is drawn when a row is saved without one: ``id = IdmintField("order", primary_key=True)``.

    Unlike a ``default``, it draws nothing for a form or a system check, so those need no node.
    """

    def __init__(self, biz: str, *, series: str | None = None, **options: Any) -> None:
        self.biz = biz
        self.series = series
        options.setdefault("editable", False)
        options.setdefault("blank", True)
        super().__init__(**options)

    def deconstruct(self) -> tuple[str, str, Sequence[Any], dict[str, Any]]:
        name, path, arguments, options = super().deconstruct()
        options.update(biz=self.biz, editable=self.editable, blank=self.blank)
        if self.series is not None:
            options["series"] = self.series
        return name, path, arguments, options

    def has_default(self) -> bool:
        """Makes Django insert a new row at once. Otherwise it tries an UPDATE first, which could overwrite a row."""
        return self.primary_key or super().has_default()

    def get_default(self) -> Any:
        return super().get_default() if super().has_default() else None

    def get_pk_value_on_save(self, instance: models.Model) -> int:
        """Django asks for a missing primary key here, in ``save`` and in ``bulk_create``."""
        return get_client().next(self.biz, self.series)

    def pre_save(self, model_instance: models.Model, add: bool) -> Any:
        """Fills a field that is not the primary key."""
        if add and getattr(model_instance, self.attname) is None:
            setattr(model_instance, self.attname, get_client().next(self.biz, self.series))
        return super().pre_save(model_instance, add)
