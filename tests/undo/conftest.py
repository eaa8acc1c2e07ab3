import pytest

from tests.undo.helpers import Driver


@pytest.fixture
async def start(ken):
    drivers = []

    def started(*arguments, **options):
        drivers.append(Driver(ken, *arguments, **options))
        return drivers[-1]

    yield started
    for driver in drivers:
        await driver.session.close()
