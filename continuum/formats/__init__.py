"""Readers and writers of files. Pure: nothing here touches a store."""
