"""What readers must be told wherever certain runs appear."""

SCRIPTED_NOTICE = (
    "Scripted runs come from a fixed policy with no language model. "
    "Which tools they use is a matter of policy too, so they give no finding about models."
)
