"""`themes`: group unlabelled texts by what they are about."""
