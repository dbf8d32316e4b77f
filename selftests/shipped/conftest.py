import pytest

from support.site import running_site


@pytest.fixture(scope="session")
def shared_site():
    """Starting the nodes takes long, so the tests share them."""
    with running_site() as made:
        yield made


@pytest.fixture
def site(shared_site, request):
    failures = request.session.testsfailed
    yield shared_site
    if request.session.testsfailed > failures:
        shared_site.describe()
