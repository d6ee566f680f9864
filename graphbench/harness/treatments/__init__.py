"""What an arm gives a run: servers, programs, instructions and skills, and whether they were reached."""
