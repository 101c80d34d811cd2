"""Every reply, defined once: services build them, routes declare them, and pages and the client read them.

They are typed dictionaries, which cost nothing to make. A field's docstring describes it in the OpenAPI
document. Inside the service an unknown figure is NaN, which leaves it as null.
"""

# ruff: noqa: F403
from earwitness.replies.agreement import *
from earwitness.replies.audio import *
from earwitness.replies.checks import *
from earwitness.replies.common import *
from earwitness.replies.conduct import *
from earwitness.replies.consensus import *
from earwitness.replies.events import *
from earwitness.replies.experiments import *
from earwitness.replies.imports import *
from earwitness.replies.jobs import *
from earwitness.replies.links import *
from earwitness.replies.merges import *
from earwitness.replies.models import *
from earwitness.replies.predictions import *
from earwitness.replies.projects import *
from earwitness.replies.steering import *
from earwitness.replies.votes import *
