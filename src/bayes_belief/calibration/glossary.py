"""The definitions of the terms in a calibration's report, by the table or plot that uses them."""

FRAME_SAMPLE = "One id at one moment of a run. The truth file says whether it is true."
EVENT_SAMPLE = "One closure at the end of a run. The truth file says whether it is true."

THRESHOLD = {
    "confirm / release": (
        "The node confirms a hypothesis when its probability reaches confirm_threshold, and releases it when "
        "its probability falls below release_threshold."
    ),
    "right, wrong, missed": (
        "The samples that were confirmed and true, confirmed but false, and true but not confirmed."
    ),
    "precision": "Of the samples that the node confirmed, the fraction that was true.",
    "recall": "Of the true samples, the fraction that the node confirmed.",
    "recommended": "A pair that no other pair beats, and whose precision and recall are no lower than yours.",
    "alternative": "Another pair that no pair beats. It may gain precision and lose recall, or the reverse.",
    "worse": "Another pair beats it: that pair has a higher precision or recall, and neither is lower.",
}
LOG_LOSS = {
    "log-loss": (
        "The mean of -ln(p), where p is the probability that the model gave to the correct answer. "
        "A perfect model scores 0, and one that always says 0.5 scores 0.69."
    ),
}
MODEL = {
    "a constant guess": "A model that ignores the detector, and always gives the fraction of true samples.",
    "before calibration": "The configuration that you gave.",
    "counted": "The model whose rates are the counted ones.",
    "tuned": "The counted model, adjusted to minimise the log-loss.",
    "tuned, with company": "The tuned model, where a hit raises the prior of markers often seen with it.",
    "tuned, with no occlusion": "The tuned model, where nothing hides a landmark that is in view.",
    "as written": "The configuration that calibrate wrote.",
}
RELIABILITY = {
    "reliability": (
        "Whether the probabilities are accurate. Of the samples that were given 0.8, 80% should be true. "
        "A point below the diagonal means that the model's probability was too high."
    ),
}
COUNT = {"95% interval": "The range that probably contains the true rate. More data makes it narrower."}
SCORE_MODEL = {
    "log likelihood ratio": (
        "What a score adds to the log-odds. Above 0, the score is more common in true detections than in "
        "false ones."
    ),
}
