"""PCD files and text tables, which are turned into binary PLY when opened.

Open3D is not used: it rounds PTS to float32, drops PCD fields and invents points for a short file.
"""
