import django
import pytest
from django.conf import settings
from django.db import IntegrityError, connection, models

from idmint.django import IdmintField, get_client

START = 2**60  # a float would round these keys


@pytest.fixture(scope="module")
def order(node):
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
    settings.configure(DATABASES={"default": database}, IDMINT={"servers": [node.url]})
    django.setup()
    node.add_biz("django", max_id=str(START))
    node.add_biz("django-number")

    class Order(models.Model):
        id = IdmintField("django", primary_key=True)
        number = IdmintField("django-number")

        class Meta:
            app_label = "shop"

    with connection.schema_editor() as editor:
        editor.create_model(Order)
    yield Order
    get_client().close()


def test_rows_get_keys_and_keep_their_own(order):
    saved = order()
    saved.full_clean()
    assert saved.id is None
    saved.save()
    saved.save()
    order(id=7, number=70).save()
    bulk = order.objects.bulk_create([order(), order(id=8, number=80), order()])
    assert [row.id for row in bulk] == [START + 2, 8, START + 3]
    assert dict(order.objects.values_list("id", "number")) == {7: 70, 8: 80, START + 1: 1, START + 2: 2, START + 3: 3}


def test_a_drawn_key_that_is_taken_overwrites_no_row(order):
    order.objects.create(id=get_client().next("django") + 1)
    with pytest.raises(IntegrityError):
        order().save()


def test_a_migration_can_rebuild_the_field():
    copy = IdmintField("order", series="paris", primary_key=True, editable=True).clone()
    assert (copy.biz, copy.series, copy.primary_key, copy.editable) == ("order", "paris", True, True)
