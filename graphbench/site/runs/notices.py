"""What readers must be told wherever certain runs appear."""

SCRIPTED_NOTICE = (
    "Scripted runs come from a fixed policy with no language model. "
    "Its choice of tools in the hybrid arm is a matter of policy, and no finding about models."
)
