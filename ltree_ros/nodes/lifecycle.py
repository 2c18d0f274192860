"""Making the lifecycle's service safe against any request."""

from typing import Any

from lifecycle_msgs.msg import Transition

# The state in which each of these requests has nothing left to do.
DONE_IN = {
    Transition.TRANSITION_CONFIGURE: ("configure", "inactive"),
    Transition.TRANSITION_ACTIVATE: ("activate", "active"),
    Transition.TRANSITION_DEACTIVATE: ("deactivate", "inactive"),
    Transition.TRANSITION_CLEANUP: ("cleanup", "unconfigured"),
}


def tolerate_requests(node: Any) -> None:
    """rclpy lets a transition that is not allowed raise out of the executor, and end the process.

    The node configures itself, so a manager's first request finds that done. That is a success.
    """
    change = next(each for each in node.services if each.srv_name.endswith("/change_state"))
    get = next(each for each in node.services if each.srv_name.endswith("/get_state"))
    change_state = change.callback

    def serve(request: Any, response: Any) -> Any:
        state = get.callback(None, get.srv_type.Response()).current_state.label
        label = request.transition.label or DONE_IN.get(request.transition.id, ("",))[0]
        if (label, state) in DONE_IN.values():
            response.success = True
            return response
        try:
            return change_state(request, response)
        except (RuntimeError, TypeError, ValueError):
            node.get_logger().warning(
                f"transition {label or request.transition.id} is not possible while {state}"
            )
            response.success = False
            return response

    change.callback = serve
