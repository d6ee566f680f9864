"""What lies behind a round's answer: its use of tools, its tokens and its failures. None of it is a claim."""
