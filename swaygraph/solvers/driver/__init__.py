"""The one loop through time, with the step control, events, ticks, delays and observers that it calls."""
