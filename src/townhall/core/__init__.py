"""What every part shares: goals, the measure of unhappiness, settings, and the two interfaces."""
