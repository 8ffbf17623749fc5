"""How a setting is declared, and the settings that several kinds share."""
