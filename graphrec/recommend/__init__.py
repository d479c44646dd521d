"""From a rule's scores to an answer: choosing a model, filters, fallbacks, and models in memory."""
