"""Translates jaxprs to the mgpu dialect.

Importing a module of `rules` registers its rules with the translator.
"""
