"""Runs everyday jobs in real apps, and counts the cards against what each app's own data says happened."""
