"""Does an independent scanner agree?"""
