"""Labels photos with models that are too slow to ship: objects of any class, names, salient masks and attention."""
